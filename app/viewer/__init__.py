"""The slice views: `panes` lays them out, `painting` draws them, `canvas` takes the mouse and keys."""

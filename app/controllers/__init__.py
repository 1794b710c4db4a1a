"""What the commands do: opening, running, saving and exporting. They change the state, and know no page."""

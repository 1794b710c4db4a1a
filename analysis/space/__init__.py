"""Where voxels are: the grid, atlases, regions and clusters."""

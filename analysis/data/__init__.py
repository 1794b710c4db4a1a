"""From files to a `Dataset`, and from a `Dataset` to the splits of an analysis.

`source` says which files; `plan` reads their headers and tables; `load` reads the voxels.
"""

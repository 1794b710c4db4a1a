"""What is shown, described without Qt: charts, image layers, and the sheets that the panels draw."""

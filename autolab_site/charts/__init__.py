"""The geometry of the charts, whose SVG is in templates/charts. Positions are percentages, to fit any width."""

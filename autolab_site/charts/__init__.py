"""The geometry of the charts, whose SVG is in templates/charts. Places are percentages, so a chart fits any width."""

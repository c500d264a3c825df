"""A whole class: roster, overrides, gradebook and the overview page."""

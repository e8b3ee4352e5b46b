"""Present an evaluation as tables, as JSON or CSV, as an HTML page, or as a paper's table and figure."""

"""Statistics, tables, figures and videos of results, and the HTML report."""

"""The SQL that reads a recording's stored tables, for the judge, the reports, the exports and the viewer."""

"""The pages that a browser sees: the dashboard and the report, on one app and one sign-in."""

"""The notes and errors of scans."""

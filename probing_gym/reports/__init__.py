"""What people read: terminal tables, figures and HTML pages."""

"""Files, images, video, tables and settings, read with errors that name the file and cause."""

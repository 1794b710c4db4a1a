"""One reader for all images, and one reader and writer for all tables."""

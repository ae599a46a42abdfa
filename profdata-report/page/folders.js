// Source files by folder.

"""One reader for each format. Each gives a Cloud in the numbers that the file stores."""

"""One module for each job, reading as its steps. Nothing here prints."""

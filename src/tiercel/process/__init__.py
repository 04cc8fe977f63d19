"""Everything about starting processes: supervision, environments, temporary folders and logs."""

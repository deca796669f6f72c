"""What users store, and every migration of what earlier releases stored."""

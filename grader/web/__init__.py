"""The two servers: `review` for staff, and `serve` for students."""

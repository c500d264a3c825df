"""What runs beside student code. Nothing here knows an answer or judges one."""

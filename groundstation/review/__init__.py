"""What reviewing needs without Qt: a log as moments, two flights in one frame, and the planner asked again."""

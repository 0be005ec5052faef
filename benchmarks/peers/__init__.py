"""The other tools, as a competent user would run them. Most have an environment without cardiopipe."""

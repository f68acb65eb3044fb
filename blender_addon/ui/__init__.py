"""Operators, panels and menus, all thin over `api`."""

"""What is said about a home: its rooms, the facts about them, the script and the voice."""

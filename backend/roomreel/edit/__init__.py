"""The edit: from whatever a project holds to a storyboard, a timeline, and the films that are delivered."""

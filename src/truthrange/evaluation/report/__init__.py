"""What people read: the leaderboard and the HTML page."""

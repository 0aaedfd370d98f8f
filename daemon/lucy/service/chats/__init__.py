"""What every chat service shares: who may write, which agent they reach, and where replies go."""

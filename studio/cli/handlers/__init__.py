"""What each command does, in a module of its name. A module is imported only when its command is called."""

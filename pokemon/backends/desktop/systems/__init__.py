"""What differs between X11, Windows and macOS: listing windows, the focus, and the Esc key."""

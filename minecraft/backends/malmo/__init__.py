"""The back end that plays through a Project Malmo client, and a stand-in for that client."""

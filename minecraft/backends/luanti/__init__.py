"""The back end that plays Luanti (formerly Minetest) by its window and its keyboard."""

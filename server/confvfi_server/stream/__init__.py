"""One publisher's encoded media, on its way to every viewer."""

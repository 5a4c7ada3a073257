"""Other products' APIs: their requests as read options, and documents as their replies."""

"""Put a document's events in time order, from its dates, connectives and tenses."""

"""The context model, which orders two events by the sentences that mention them."""

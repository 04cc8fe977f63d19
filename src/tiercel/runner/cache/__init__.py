"""What a verdict rests on, and the receipts that let it be reused."""

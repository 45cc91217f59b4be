"""The whole analysis of one series and its verdict, with no HTML."""

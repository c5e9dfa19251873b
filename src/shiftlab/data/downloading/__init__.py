"""From public archives to a dataset on disk that is either whole or absent."""

"""Files that hold whole examples: WebDataset shards, and parquet from the Hugging Face Hub."""

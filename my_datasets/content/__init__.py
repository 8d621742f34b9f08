"""This package looks at what pictures show, through the embeddings of a pretrained model."""

"""Records: a wrapper applied to each entity's page, and the files and the spider that are made of them."""

"""Raw signals: infrared frames and radio snapshots, and the measurements extracted from them."""

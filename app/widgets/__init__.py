"""Touch widgets shared by all pages. They translate `Message` text and never parse markup."""

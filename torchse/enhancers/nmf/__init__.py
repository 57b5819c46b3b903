"""NMF over three transforms, tuned and as published."""

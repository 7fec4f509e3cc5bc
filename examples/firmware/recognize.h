// The firmware's own logic, which builds for any platform.
#pragma once

// `picture` has 8 rows of 8 characters: # for ink, + for a little, and anything else for none.
// Returns the digit, or -1 on an error.
int recognize(const char *picture);

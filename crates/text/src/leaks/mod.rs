//! What must not leave unasked: secrets, and links and phone numbers in prose.

"""From a box to words. One module an aspect makes claims; `search` combines and checks them."""

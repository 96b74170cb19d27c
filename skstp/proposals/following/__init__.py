"""Follow objects from their boxes or masks on a few frames, with the region tracker of `RegionTracker`."""

from skstp.proposals.following.follower import follow_given

__all__ = ["follow_given"]

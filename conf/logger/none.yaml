_target_: shiftlab.tracking.base.Tracker

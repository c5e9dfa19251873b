_target_: shiftlab.validators.teacher_agreement.TeacherAgreement
name: teacher_agreement
source_threshold: 0.0

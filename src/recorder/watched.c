#include "recorder/watched.h"

#include "base/units.h"
#include "recorder/recorder.h"

static void tell(void *link, enum jg_message_type type, const char *text)
{
    jg_link_send_text(*(int *)link, type, text);
}

static void hear(void *link, struct jg_recorder *recorder)
{
    struct jg_message message;
    enum jg_link_state state;
    while ((state = jg_link_receive(*(int *)link, &message)) == JG_LINK_MESSAGE &&
           message.type == JG_MESSAGE_SIGNAL) {
        jg_sampler_take_signal(jg_recorder_sampler(recorder), (int)jg_parse_count(message.text));
        jg_recorder_take_output(recorder);
    }
    if (state == JG_LINK_MESSAGE)
        jg_recorder_finish(recorder, &message.end, &message.reaped);
    else if (state == JG_LINK_CLOSED)
        jg_recorder_finish(recorder, NULL, NULL);
}

void jg_record_for_watcher(struct jg_plan *plan, int link)
{
    jg_record(plan,
              &(struct jg_peer){.context = &link, .fds = {link, -1}, .tell = tell, .hear = hear});
}

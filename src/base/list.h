/* An intrusive, circular, doubly linked list. */
#ifndef PADDOCK_BASE_LIST_H
#define PADDOCK_BASE_LIST_H

#include <stdbool.h>

struct list {
    struct list *next, *previous;
};

#define LIST_FOR_EACH(link, head)                                                                  \
    for (struct list * (link) = (head)->next; (link) != (head); (link) = (link)->next)

static inline void list_init(struct list *list)
{
    list->next = list->previous = list;
}

static inline void list_add(struct list *list, struct list *link)
{
    link->next = list->next;
    link->previous = list;
    list->next->previous = link;
    list->next = link;
}

static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

#endif
